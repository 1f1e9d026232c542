"""What can go wrong, by SQLSTATE. `details` holds `sqlstate`, and `position`, `hint` and so on when known."""

from skill_core import SkillError


class InvalidSql(SkillError):
    """The SQL is not valid. Correct it and call again."""

    code = "postgres.syntax_error"


class UndefinedObject(SkillError):
    """No such table, column, function or type. Look names up with postgres.list_tables and describe_table."""

    code = "postgres.undefined_object"


class PermissionDenied(SkillError):
    """The database role may not do this. Use other tables, or ask the user for a grant."""

    code = "postgres.permission_denied"


class ReadOnly(SkillError):
    """This call only reads. Changes go through postgres.execute."""

    code = "postgres.read_only"


class Refused(SkillError):
    """The SQL uses something that this skill does not run. Leave that part out."""

    code = "postgres.refused"


class InvalidData(SkillError):
    """A value does not fit its type or operation. Correct the value or add a cast."""

    code = "postgres.invalid_data"


class ConstraintViolation(SkillError):
    """The change breaks a constraint and was rolled back."""

    code = "postgres.constraint_violation"


class TooManyRows(SkillError):
    """More rows changed than `max_affected` allows, so everything was rolled back. Narrow the WHERE clause."""

    code = "postgres.too_many_rows"


class Conflict(SkillError):
    """The transaction collided with another one and was rolled back. Call again."""

    code = "postgres.conflict"
    transient = True


class Cancelled(SkillError):
    """The server stopped the statement, and nothing was changed. Ask for less work."""

    code = "postgres.cancelled"


class LoginFailed(SkillError):
    """The server turned the login down. Ask the user to check the database URL."""

    code = "postgres.login_failed"


class Unavailable(SkillError):
    """The database cannot be reached. Try again later."""

    code = "postgres.unavailable"
    transient = True


class Failed(SkillError):
    """The server reported an error that has no code of its own here. Read the message."""

    code = "postgres.failed"
