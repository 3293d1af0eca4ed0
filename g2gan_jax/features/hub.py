"""Fetching published weights from Hugging Face."""

from pathlib import Path

from g2gan_jax.errors import UserError

FILE = "model.safetensors"


def address(repository: str) -> str:
    return f"https://huggingface.co/{repository}/resolve/main/{FILE}"


def fetch(repository: str, megabytes: int, advice: str, cache: Path | None = None) -> Path:
    """The file in Hugging Face's own cache, or else in `cache`. It is locked against other processes while it comes."""
    import huggingface_hub  # It takes too long for a translation to import.

    for folder in (None, cache):
        if isinstance(path := huggingface_hub.try_to_load_from_cache(repository, FILE, folder), str):
            return Path(path)
    print(f"Fetching {repository} from Hugging Face, once: about {megabytes} MB.", flush=True)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, FILE, cache_dir=cache))
    except Exception as error:  # Its own errors, and those of whichever HTTP library it uses.
        raise UserError(f"Cannot fetch {repository} ({type(error).__name__}). {advice}") from error
