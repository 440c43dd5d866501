# OpenAI, or any server with its Chat Completions or Responses API. Paid; needs the live extra and a cap.
_target_: runner.models.openai_api.OpenAI
name: ???   # The model's name at the provider.
embedding: text-embedding-3-small   # The model for arms that ask for embeddings, such as dense_hosted.
base_url: null   # The server's address. null reads OPENAI_BASE_URL, or else uses OpenAI itself.
key_env: OPENAI_API_KEY   # The environment variable that holds the API key.
api: null   # chat or responses. null uses responses only for those of OpenAI's models that need it.
# The name under which the chat API takes max_output. null is max_completion_tokens at OpenAI, and max_tokens
# elsewhere.
max_output_field: null
max_output: 4096   # The most tokens in one reply, reasoning included.
temperature: null   # The sampling temperature. null leaves it to the provider.
options: null   # More fields for each request, such as {seed: 1}.
concurrency: 4   # How many conversations run at once in one cell.
retries: 5   # How often a 429, a 5xx or a failed connection is retried, with back-off.
timeout: 300   # Seconds allowed for one request.
