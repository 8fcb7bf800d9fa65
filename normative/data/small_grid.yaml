# Two models and three routines. With no `clusters`, k-means tries the count of labels and one more.
embeddings:
  keyword: [google-bert/bert-base-cased]
  mean: [google-bert/bert-base-cased]
  sbert: [sentence-transformers/paraphrase-multilingual-mpnet-base-v2]
kmeans: {}
dbscan:
  eps: [2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7]
  min_members: [2, 3, 4]
