"""The class of a skill's settings, apart so that pydantic-settings is imported only where it is used."""

from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """Read from `SKILL_<NAMESPACE>_*`, the namespace being that of the first skill to use them.

    To share them between namespaces, name the prefix: `class Mine(Settings, env_prefix="SKILL_MINE_")`.
    """

    model_config = SettingsConfigDict(env_ignore_empty=True, env_nested_delimiter="__", hide_input_in_errors=True)
