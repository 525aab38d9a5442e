"""One module per learner in `citesift.ml.registry.LEARNERS`, each with two functions.

`sample_parameters(uniforms, row_count)` maps two uniform random numbers in [0, 1) to a tuning
candidate, for a training set of `row_count` rows.

`score_candidates(training, test_features, candidates, tree_count=, seed=)` trains every candidate,
and returns one row of scores for each. It takes all candidates at once so that they can share
intermediate results.
"""

Parameters = dict[str, float]
