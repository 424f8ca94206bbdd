"""BigDL 2's checks."""

import logging

logger = logging.getLogger(__name__)


def outputUserMessage(errMsg: str, fixMsg: str | None = None) -> None:
    logger.error("%s", f"{errMsg}\nTo fix it: {fixMsg}" if fixMsg else errMsg)


def invalidOperationError(
    condition: object, errMsg: str, fixMsg: str | None = None, cause: BaseException | None = None
) -> None:
    """Unless the condition holds, log the messages and raise `cause`, or else a RuntimeError."""
    if not condition:
        outputUserMessage(errMsg, fixMsg)
        raise cause or RuntimeError(errMsg)


def invalidInputError(condition: object, errMsg: str, fixMsg: str | None = None) -> None:
    """Unless the condition holds, log the messages and raise a RuntimeError."""
    invalidOperationError(condition, errMsg, fixMsg)
