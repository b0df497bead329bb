"""The error tree. A message says what failed, why, and what to do next."""


class ResearchError(Exception):
    """Base of every error that is meant to be shown to a person."""

    exit_status = 1


class UnreadableError(ResearchError):
    """A file, page or record cannot be read."""


class GoneError(UnreadableError):
    """A site says that a page is no more."""


class MovedError(UnreadableError):
    """A page only leads on to another, whose address is the argument."""

    def __str__(self) -> str:
        return f"it only leads on to {self.args[0][:200]}; read that"


class StorageError(ResearchError):
    """A file of ours cannot be written."""


class UsageError(ResearchError):
    """A question, flag or setting is not valid."""

    exit_status = 2


class FieldError(UsageError):
    """One field of a question is not valid, which a form can then point at."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


class NotFoundError(UsageError):
    """An id names no run, upload or document."""


class ForbiddenError(UsageError):
    """A caller of a server asks for a source that the server does not offer."""


class ConflictError(UsageError):
    """A run is not in a state for this: it is still working, or has no result."""


class ServiceError(ResearchError):
    """The model server, the search service or the model hub is unavailable."""

    exit_status = 4


class QueueFullError(ServiceError):
    """Too many runs are waiting for the model."""


class OutageError(ServiceError):
    """A service is down or busy for now. Waiting may cure it."""


class SchemaRefusedError(ServiceError):
    """The model server does not take this JSON schema or these tools. A plain prompt may work."""


class ContextOverflowError(ServiceError):
    """The prompt does not fit the model server's context. A shorter one may."""


class ModelRefusedError(ServiceError):
    """The hub answered that it does not offer a model's file."""
