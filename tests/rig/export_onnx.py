"""export_onnx.py MODEL FOLDER: write a hub model's weights as ONNX, laid out as its makers do. It needs PyTorch."""

import sys
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from transformers import AutoModelForSequenceClassification

name, folder = sys.argv[1], Path(sys.argv[2])
snapshot_download(name, allow_patterns=["config.json", "tokenizer.json"], local_dir=folder)
(folder / "onnx").mkdir(exist_ok=True)
inputs, example = ["input_ids", "attention_mask"], torch.ones((1, 8), dtype=torch.int64)
torch.onnx.export(
    AutoModelForSequenceClassification.from_pretrained(name).eval(),
    (example, example.clone()),
    folder / "onnx" / "model.onnx",
    input_names=inputs,
    output_names=["logits"],
    dynamic_axes={each: {1: "tokens"} for each in inputs},
    dynamo=False,
)
