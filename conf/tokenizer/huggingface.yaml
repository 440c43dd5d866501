# Any tokenizer.json, by Hugging Face name or path. Needs the neural extra.
_target_: runner.models.tokenizers.huggingface.HuggingFace
name: openai-community/gpt2   # The model's name on Hugging Face.
revision: main   # The model's revision.
path: null   # A tokenizer.json or its folder, in place of name.
