"""Size limits for a request and for one subject's history."""

from dataclasses import dataclass

from bdi_core.errors import TooLargeError


@dataclass(frozen=True)
class Limit:
    """An upper bound on the size of an input.

    Attributes:
        maximum: The largest accepted amount.
        unit: What is counted, as the error message names it.
        remedy: What the user can do about an input that exceeds it.
    """

    maximum: int
    unit: str
    remedy: str = "Use a shorter period of the history."

    def build_error(self) -> TooLargeError:
        """Return the error for an input that exceeds the limit."""
        return TooLargeError(f"Over the limit of {self.maximum:,} {self.unit}. {self.remedy}")

    def check(self, amount: int) -> None:
        """Raise TooLargeError if `amount` exceeds the limit."""
        if amount > self.maximum:
            raise self.build_error()


REQUEST_BYTES = Limit(32 * 1024 * 1024, "bytes in a request")
POSTS = Limit(50_000, "posts for one subject")
POST_CHARACTERS = Limit(1_000_000, "characters in one post")
TOKENS = Limit(2_000_000, "tokens for one subject")
NESTING = Limit(200, "levels of nesting in JSON", 'Send {"posts": [...]}.')  # That of pydantic.
SUBJECTS = Limit(256, "subjects in a request", "Send fewer at a time.")
BATCH_REQUEST_BYTES = Limit(1024 * 1024, "bytes in a batch request", "Send fewer at a time.")

# Enough for the token limit on a slow CPU.
RESPONSE_TIMEOUT_SECONDS = 3600
