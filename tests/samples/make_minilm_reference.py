"""Writes minilm_reference.json: token ids of a few sentences, and the embeddings that `transformers` gives them.

It needs the `bench` extra. The tests read only the file that it writes.
"""

import json
from pathlib import Path

import torch
import transformers

REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "A cat sleeps on the warm windowsill.",
    "Hello!",
    "The compiler fuses each chain of elementwise operations into one loop, so that no temporary array is ever "
    "written to memory, and packs the weights of every matrix product while it builds.",
    "A kitten is napping by the window in the sun.",
]


def main() -> None:
    tokens = transformers.AutoTokenizer.from_pretrained(REPOSITORY)(SENTENCES, padding=True, return_tensors="pt")
    with torch.inference_mode():
        states = transformers.AutoModel.from_pretrained(REPOSITORY).eval()(**tokens).last_hidden_state
    mask = tokens["attention_mask"][:, :, None]
    embeddings = torch.nn.functional.normalize((states * mask).sum(1) / mask.sum(1))
    reference = {
        "made_with": f"transformers {transformers.__version__}, torch {torch.__version__}, {REPOSITORY}",
        "sentences": SENTENCES,
        "ids": tokens["input_ids"].tolist(),
        "attention_mask": tokens["attention_mask"].tolist(),
        "embeddings": embeddings.double().round(decimals=7).tolist(),
    }
    fields = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in reference.items())
    Path(__file__).with_name("minilm_reference.json").write_text(f"{{\n{fields}\n}}\n")


if __name__ == "__main__":
    main()
