"""Finding ready engines, choosing one, and talking to it."""

from maskwright.engines.balance import Balancer
from maskwright.engines.client import EngineClient, EngineDown, EngineSilent
from maskwright.engines.fleet import Engine, Fleet, Model, ModelSpec, named_engines
from maskwright.engines.wire import EngineFailure, GrammarReport, Piece, ToolCall, Usage

__all__ = [
    "Balancer",
    "Engine",
    "EngineClient",
    "EngineDown",
    "EngineFailure",
    "EngineSilent",
    "Fleet",
    "GrammarReport",
    "Model",
    "ModelSpec",
    "Piece",
    "ToolCall",
    "Usage",
    "named_engines",
]
