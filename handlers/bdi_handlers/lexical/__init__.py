"""The paper's lexical features, each computed from a subject's words in date order."""

from bdi_core.model_types import FeatureName
from bdi_handlers.lexical.dynamics import EmotionDynamics
from bdi_handlers.lexical.empath import EmpathCategories

type Lexicon = EmpathCategories | EmotionDynamics

LEXICAL_FEATURES: dict[FeatureName, type[Lexicon]] = {
    "empath": EmpathCategories,
    "emotion-dynamics": EmotionDynamics,
}
