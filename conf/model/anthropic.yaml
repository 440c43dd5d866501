# Anthropic, or any server with its Messages API. Paid; needs the live extra and a cap.
_target_: runner.models.anthropic_api.Anthropic
name: ???
base_url: null      # null is ANTHROPIC_BASE_URL, or else Anthropic itself
key_env: ANTHROPIC_API_KEY
max_output: 4096
temperature: null
options: null       # more fields for each request, as {seed: 1}
concurrency: 4      # conversations at a time
retries: 5          # of a 429 or a 5xx, with back-off
timeout: 300        # seconds for one request
