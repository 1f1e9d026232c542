"""Every error of the S3 skills."""

from skill_core import SkillError


class NotAllowed(SkillError):
    """This bucket or key is outside the places that the host allows."""

    code = "s3.not_allowed"


class AccessDenied(SkillError):
    """The service refused the host's credentials or their permissions. Trying again will not help."""

    code = "s3.access_denied"


class NoSuchBucket(SkillError):
    """The bucket does not exist. Check its name."""

    code = "s3.no_such_bucket"


class NotFound(SkillError):
    """No object has this key. Keys are case-sensitive; find the exact one with s3.list."""

    code = "s3.not_found"


class AlreadyExists(SkillError):
    """An object already has this key, and was left as it is. Choose another key, or use s3.replace."""

    code = "s3.already_exists"


class Changed(SkillError):
    """The object or file changed in the meantime, so nothing was done. Read it again."""

    code = "s3.changed"


class ObjectTooLarge(SkillError):
    """The content is over the limit. Read a byte range, or use s3.download or s3.upload."""

    code = "s3.too_large"


class NotText(SkillError):
    """The object is not text in the expected charset. Name its charset, or ask for base64."""

    code = "s3.not_text"


class BadRange(SkillError):
    """The offset is past the end of the object. s3.stat gives its size."""

    code = "s3.bad_range"


class FileError(SkillError):
    """The local file cannot be used."""

    code = "s3.file_error"


class Rejected(SkillError):
    """The service rejected the request. Trying it again unchanged will not help."""

    code = "s3.rejected"


class Unavailable(SkillError):
    """The service cannot be reached or is overloaded. Try again later."""

    code = "s3.unavailable"
    transient = True
