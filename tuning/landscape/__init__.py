"""What a study's tests say about the whole space: what matters, what interacts, and where it is good."""

from tuning.landscape.effects import Effect, Interaction
from tuning.landscape.importance import Importance, Share
from tuning.landscape.landscape import Landscape, Prediction
from tuning.landscape.quality import Quality
from tuning.landscape.region import Region

__all__ = ["Effect", "Importance", "Interaction", "Landscape", "Prediction", "Quality", "Region", "Share"]
