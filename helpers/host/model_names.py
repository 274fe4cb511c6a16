"""The names of the models that a search could call, for the settings page. It reads the disk."""

from agent import AgentContext

from ..views.settings_form import ModelNames
from .chats import model_choice


def model_names() -> ModelNames:
    """The host's defaults, then those that a project, a profile or a preset gives to an open chat."""
    from plugins._model_config.helpers import model_config

    agents = [agent for chat in AgentContext.all() if (agent := getattr(chat, "agent0", None))]
    distinct = [None, *{model_choice(agent): agent for agent in agents}.values()]
    chat, utility = (
        tuple(dict.fromkeys(f"{c.get('provider')}/{c['name']}" for c in map(read, distinct) if c.get("name")))
        for read in (model_config.get_chat_model_config, model_config.get_utility_model_config)
    )
    return ModelNames(chat, utility)
