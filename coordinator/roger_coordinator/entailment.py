"""Runs the model that `echoModel` names. Its libraries are the optional extra `echoes`."""

import json
from pathlib import Path

from roger_contract.errors import RogerError
from roger_contract.guards.rewordings import Entailment

_FILES = ("config.json", "tokenizer.json", "onnx/model.onnx")
_MOST_TOKENS = 256  # a post waits for this, inside its transaction


def load(name: str) -> Entailment:
    """Load a natural language inference model from a folder, or else from the Hugging Face hub."""
    try:
        return _load(name)
    except ImportError as error:
        raise RogerError("bad_config", f"`echoModel` needs {error.name}. Install `roger-wilco[echoes]`.") from None
    except Exception as error:  # these libraries' errors have no other base in common
        advice = f"Name a folder or a hub model that has {', '.join(_FILES)}, and the label `entailment`."
        raise RogerError("bad_config", f"Cannot load the `echoModel` {name}: {error!r}. {advice}") from None


def _load(name: str) -> Entailment:
    import numpy
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    folder = Path(name).expanduser()
    is_local = folder.is_absolute() or folder.is_dir()
    config, vocabulary, weights = (str(folder / file) if is_local else hf_hub_download(name, file) for file in _FILES)
    label = json.loads(Path(config).read_bytes())["label2id"]["entailment"]
    tokenizer = Tokenizer.from_file(vocabulary).compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the other cores are for delivering mail
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def entailment(premise: str, hypothesis: str) -> float:
        pair = tokenizer.encode((premise, hypothesis), truncation=None)
        if len(pair.ids) > _MOST_TOKENS:  # what is cut off could be the correction
            return 0.0
        given = {"input_ids": pair.ids, "attention_mask": pair.attention_mask, "token_type_ids": pair.type_ids}
        inputs = {each.name: numpy.array([given[each.name]]) for each in session.get_inputs()}
        odds = numpy.exp(session.run(None, inputs)[0][0])
        return float(odds[label] / odds.sum())

    entailment("It works.", "It works.")  # a model that takes other inputs fails now, and not at a post
    return entailment
