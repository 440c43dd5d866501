# Anthropic, or any server with its Messages API. Paid; needs the live extra and a cap.
_target_: runner.models.anthropic_api.Anthropic
name: ???   # The model's name at the provider.
base_url: null   # The server's address. null reads ANTHROPIC_BASE_URL, or else uses Anthropic itself.
key_env: ANTHROPIC_API_KEY   # The environment variable that holds the API key.
max_output: 4096   # The most tokens in one reply, reasoning included.
temperature: null   # The sampling temperature. null leaves it to the provider.
options: null   # More fields for each request, such as {seed: 1}.
concurrency: 4   # How many conversations run at once in one cell.
retries: 5   # How often a 429, a 5xx or a failed connection is retried, with back-off.
timeout: 300   # Seconds allowed for one request.
