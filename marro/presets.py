"""The paper's models and baselines, each a few settings of the one network."""

from dataclasses import replace

from marro.config import Config

# Whole documents, the plain marginals, and none of the default recipe's aids.
_PLAIN = Config(
    attention_blocks=0,
    attention_window=0,
    lstm_size=100,
    shift_size=0,
    # The authors weigh the role's loss at 0.05 and the shift's at 0.95.
    shift_weight=19,
    sentence_weight=0,
    learning_rate=1e-3,
    passage_length=2000,
    batch_passages=1,
    word_dropout=0,
    cue_dropout=0,
    front_matter_swap=0,
    resplit_share=0,
    prior_weight_marro=0,
    prior_weight_build=0,
)
_STATIC = replace(_PLAIN, encoder="sent2vec", epochs=25, attention_heads=5)
_TRANSFORMER = replace(_PLAIN, encoder="transformer", epochs=10, attention_heads=8)
# A step a document is too few for an encoder in 10 epochs, so it gets more, and a loss of its own.
_FINE_TUNED = replace(_TRANSFORMER, passage_length=128, sentence_weight=0.5, shift_weight=1)

PRESETS = {
    "default": Config(),
    "hier-bilstm-crf": _STATIC,
    "hsln": replace(_TRANSFORMER, trained_layers=0, word_lstm_size=100),
    "bert-bilstm-crf": _FINE_TUNED,
    "mtl-bert-sc": replace(_FINE_TUNED, shift_size=100, shift_epochs=3),
    "marro-base": replace(_STATIC, attention_blocks=2),
    "mtl-marro": replace(_STATIC, attention_blocks=2, shift_size=100),
    "tf-marro": replace(_FINE_TUNED, attention_blocks=2),
    "mtl-tf-marro": replace(_FINE_TUNED, attention_blocks=2, shift_size=100),
}

# MTL-MARRO without its shift task is `marro-base`.
ABLATIONS = {
    "mtl-marro-no-attention": replace(PRESETS["mtl-marro"], attention_blocks=0),
    "mtl-marro-no-crf": replace(PRESETS["mtl-marro"], crf=False),
}
