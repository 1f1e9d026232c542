"""Every way in which an llm skill fails."""

from skill_core import SkillError


class RateLimited(SkillError):
    """The provider's rate limit is reached. Try again later."""

    code = "llm.rate_limited"
    transient = True


class ModelNotFound(SkillError):
    """The provider has no such model. Check its name, or leave model out to use the default."""

    code = "llm.model_not_found"


class ModelNotAllowed(SkillError):
    """The operator does not allow this model. Choose an allowed one, or leave model out to use the default."""

    code = "llm.model_not_allowed"


class ContentFiltered(SkillError):
    """The model or its provider declined this content. Sending it again unchanged will not help."""

    code = "llm.content_filtered"


class ContextTooLong(SkillError):
    """The input does not fit the model's context window. Shorten or split it, or lower max_tokens."""

    code = "llm.context_too_long"


class Unauthorised(SkillError):
    """The provider refused the key. Ask the operator to check it and its access to this model."""

    code = "llm.unauthorised"


class Rejected(SkillError):
    """The provider refused the request. Change it as details.reason says."""

    code = "llm.rejected"


class Unavailable(SkillError):
    """The provider gave no usable answer. Try again later, or use another model."""

    code = "llm.unavailable"


class SchemaMismatch(SkillError):
    """The model's answer does not fit the schema. Add instructions, simplify the schema or use a stronger model."""

    code = "llm.schema_mismatch"


class Truncated(SkillError):
    """The model ran out of tokens before the value was whole. Raise max_tokens, or extract less at once."""

    code = "llm.truncated"
