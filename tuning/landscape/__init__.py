"""What a study's tests say about the whole space: what matters, what interacts, and where it is good.

Importing this package loads scipy, so import it where it is used.
"""

from tuning.landscape.importance import Importance, Share
from tuning.landscape.landscape import Effect, Interaction, Landscape, Prediction
from tuning.landscape.quality import Quality
from tuning.landscape.region import Region

__all__ = ["Effect", "Importance", "Interaction", "Landscape", "Prediction", "Quality", "Region", "Share"]
