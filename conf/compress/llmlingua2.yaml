# LLMLingua-2, a model that drops the words that it judges least informative.
_target_: runner.adapters.compress.outside.library.LlmLingua2
kinds: null   # Compress only these kinds of tool result, such as [test, run]. null compresses all.
python: null   # The Python that has llmlingua installed. null reads CTXBENCH_LLMLINGUA2_PYTHON.
model: microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank   # The model's name on Hugging Face.
revision: 5f0c82792b7ea14c6484e015b6a072009496b7f2   # The model's revision. null is the newest.
rate: 0.5   # The share of tokens that it keeps.
device: cpu   # Where the model runs, such as cpu or cuda.
about:
  install: python3 -m venv llmlingua2 && llmlingua2/bin/pip install llmlingua==0.2.2 "transformers<5" && export CTXBENCH_LLMLINGUA2_PYTHON=$PWD/llmlingua2/bin/python
  licence: MIT
  pinned: 0.2.2
  deviation: Its models were trained on meeting transcripts, not code. The default here is the smaller of the two.
env: {HF_HUB_DISABLE_TELEMETRY: 1, DO_NOT_TRACK: 1}
# The names of your environment variables that it may see. Unless you set HF_HOME and TIKTOKEN_CACHE_DIR, it downloads
# its model and a vocabulary for every cell.
pass_env: [HF_HOME, HF_HUB_OFFLINE, TIKTOKEN_CACHE_DIR, OMP_NUM_THREADS]
