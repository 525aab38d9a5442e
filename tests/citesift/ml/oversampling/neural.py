import pytest

from citesift.ml.oversampling.settings import NEURAL_MISSING_MESSAGE, has_neural_extra

needs_neural = pytest.mark.skipif(not has_neural_extra(), reason=NEURAL_MISSING_MESSAGE)
