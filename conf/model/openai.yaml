# OpenAI, or any server with its Chat Completions or Responses API. Paid; needs the live extra and a cap.
_target_: runner.models.openai_api.OpenAI
name: ???
embedding: text-embedding-3-small
base_url: null      # null is OPENAI_BASE_URL, or else OpenAI itself
key_env: OPENAI_API_KEY
api: null           # chat or responses; null is responses for OpenAI's models that need it
max_output_field: null   # null is max_completion_tokens at OpenAI, and max_tokens elsewhere
max_output: 4096
temperature: null
options: null       # more fields for each request, as {seed: 1}
concurrency: 4      # conversations at a time
retries: 5          # of a 429 or a 5xx, with back-off
timeout: 300        # seconds for one request
