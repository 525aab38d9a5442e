"""Text features, classifiers, the ranker, stopping rules and studies. None imports Django."""
