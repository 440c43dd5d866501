# Any tokenizer.json, by Hugging Face name or path. Needs the neural extra.
_target_: runner.models.tokenizers.huggingface.HuggingFace
name: openai-community/gpt2
revision: main
path: null    # a tokenizer.json or its folder, in place of name
