"""All that a study knows, built up from events. Running, resuming and loading share this one form."""

from tuning.history.history import Candidate, Event, History, Stage, Step
from tuning.history.setup import Setup

__all__ = ["Candidate", "Event", "History", "Setup", "Stage", "Step"]
