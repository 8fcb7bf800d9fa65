# Gubelmann, Hongler and Handschuh's 875 configurations: 25 embeddings by 35 clusterers.
embeddings:
  keyword: &words
    - google-bert/bert-base-cased
    - google-bert/bert-large-cased
    - FacebookAI/roberta-large
  mean: *words
  sbert:
    - sentence-transformers/paraphrase-TinyBERT-L6-v2
    - sentence-transformers/paraphrase-distilroberta-base-v2
    - sentence-transformers/paraphrase-mpnet-base-v2
    - sentence-transformers/paraphrase-multilingual-mpnet-base-v2
    - sentence-transformers/paraphrase-MiniLM-L12-v2
    - sentence-transformers/paraphrase-MiniLM-L6-v2
    - sentence-transformers/paraphrase-albert-small-v2
    - sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    - sentence-transformers/paraphrase-MiniLM-L3-v2
    - sentence-transformers/nli-mpnet-base-v2
    - sentence-transformers/nli-roberta-base-v2
    - sentence-transformers/nli-distilroberta-base-v2
    - sentence-transformers/distiluse-base-multilingual-cased-v1
    - sentence-transformers/stsb-mpnet-base-v2
    - sentence-transformers/stsb-distilroberta-base-v2
    - sentence-transformers/distiluse-base-multilingual-cased-v2
    - sentence-transformers/stsb-roberta-base-v2
  classical:
    - sentence-transformers/average_word_embeddings_glove.6B.300d
    - sentence-transformers/average_word_embeddings_komninos
kmeans:
  clusters: [4, 5]
dbscan:
  eps: [2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7]
  min_members: [2, 3, 4]
