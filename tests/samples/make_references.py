"""Writes NAME_reference.json for each network named, or for all: what `transformers` or `timm` gives on real input.

Run it as `python -m tests.samples.make_references`, with the `bench` extra and `timm`. The tests read only its files.
"""

import json
import sys
from pathlib import Path

import torch
import transformers

from samples import inputs

SENTENCES = [
    "A cat sleeps on the warm windowsill.",
    "Hello!",
    "The compiler fuses each chain of elementwise operations into one loop, so that no temporary array is ever "
    "written to memory, and packs the weights of every matrix product while it builds.",
    "A kitten is napping by the window in the sun.",
]
PROMPT_LENGTH, NEW_TOKENS = 8, 32
FRAME_STEP = 100


def rounded(tensor, decimals):
    return tensor.double().round(decimals=decimals).tolist()


def minilm(repository):
    tokens = transformers.AutoTokenizer.from_pretrained(repository)(SENTENCES, padding=True, return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(repository).eval()(**tokens).last_hidden_state
    mask = tokens["attention_mask"][:, :, None]
    return {
        "sentences": SENTENCES,
        "ids": tokens["input_ids"].tolist(),
        "attention_mask": tokens["attention_mask"].tolist(),
        "embeddings": rounded(torch.nn.functional.normalize((states * mask).sum(1) / mask.sum(1)), 7),
    }


def resnet18(repository):
    import timm

    model = timm.create_model(f"hf_hub:{repository}", pretrained=True).eval()
    image = torch.from_numpy(inputs.photograph(model.pretrained_cfg["mean"], model.pretrained_cfg["std"]))
    return {"timm": timm.__version__, "logits": rounded(model(image)[0], 5)}


def vit(repository):
    processor = transformers.AutoImageProcessor.from_pretrained(repository)
    model = transformers.AutoModelForImageClassification.from_pretrained(repository).eval()
    logits = model(torch.from_numpy(inputs.photograph(processor.image_mean, processor.image_std))).logits[0]
    return {"label": model.config.id2label[int(logits.argmax())], "logits": rounded(logits, 5)}


def distilgpt2(repository):
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    model = transformers.AutoModelForCausalLM.from_pretrained(repository).eval()

    def continued(prompt):
        tokens = model.generate(prompt, max_new_tokens=NEW_TOKENS, do_sample=False)[0, prompt.shape[1] :]
        return {"prompt": prompt[0].tolist(), "tokens": tokens.tolist(), "text": tokenizer.decode(tokens)}

    ids = tokenizer(inputs.text(), return_tensors="pt").input_ids
    scores = model(ids).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None])[:, 0]
    ending = tokenizer("Thanks for reading. Follow us on Twitter and like us on", return_tensors="pt").input_ids
    return {
        "ids": ids[0].tolist(),
        "log_probabilities": rounded(scores, 5),
        "to_the_limit": continued(ids[:, :PROMPT_LENGTH]),
        "to_the_end": continued(ending),
    }


def whisper(repository):
    processor = transformers.AutoProcessor.from_pretrained(repository)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(repository).eval()
    features = processor(inputs.speech(), sampling_rate=16000, return_tensors="pt").input_features
    tokens = model.generate(features, language="en", task="transcribe")[0]
    return {
        "tokens": tokens.tolist(),
        "text": processor.decode(tokens),
        "frame_step": FRAME_STEP,
        "spectrogram": rounded(features[0].T[:800:FRAME_STEP], 5),
    }


NETWORKS = {
    "minilm": (minilm, "sentence-transformers/all-MiniLM-L6-v2"),
    "resnet18": (resnet18, "timm/resnet18.a1_in1k"),
    "vit": (vit, "google/vit-base-patch16-224"),
    "distilgpt2": (distilgpt2, "distilbert/distilgpt2"),
    "whisper": (whisper, "openai/whisper-tiny"),
}


def main() -> None:
    for name in sys.argv[1:] or NETWORKS:
        make, repository = NETWORKS[name]
        made_with = f"transformers {transformers.__version__}, torch {torch.__version__}, {repository}"
        with torch.inference_mode():
            reference = {"made_with": made_with, **make(repository)}
        fields = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in reference.items())
        Path(__file__).with_name(f"{name}_reference.json").write_text(f"{{\n{fields}\n}}\n")


if __name__ == "__main__":
    main()
