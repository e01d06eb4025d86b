cled_layer(tagger_training SOURCES perceptron.cc treebank.cc USES cled_text cled_records)
