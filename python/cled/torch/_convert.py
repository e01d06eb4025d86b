import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import snapshot_download

from cled._arguments import File
from cled._errors import Error
from cled.torch._subject import load_model

_BESIDE_WEIGHTS = ["*.json", "*.jinja", "*.model", "*.spm", "*.txt"]


def convert(model: File, out: File) -> None:
    """Copies a checkpoint, by folder or hub name, with its pytorch_model.bin as safetensors."""
    source, out = Path(model), Path(out)
    if out.exists():
        raise Error(f"{out}: it exists; name a new folder")
    if not source.is_dir():
        wanted = [*_BESIDE_WEIGHTS, "pytorch_model*.bin", "model*.safetensors"]
        source = Path(snapshot_download(str(model), allow_patterns=wanted))
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent) as scratch:
        (copy := Path(scratch, "copy")).mkdir()
        # transformers would rewrite the tokeniser, and drop files that cled-lab reads.
        for file in (file for pattern in _BESIDE_WEIGHTS for file in source.glob(pattern)):
            if not file.name.endswith(".index.json"):
                shutil.copyfile(file, copy / file.name)
        load_model(str(source), dtype="auto").save_pretrained(copy)
        copy.rename(out)
