# Hold a long conversation, then ask about what was said early in it.
_target_: runner.tasks.conversation.Conversations
path: null   # Your own file or folder, or the built-in set development or held_out. null generates them.
conversations: 200   # How many conversations are generated.
tools_path: null   # A file that lists tools, whose schemas every request pays for.
priced_as: null   # The model whose prices apply. null is the live model, or else claude-sonnet-4-5.
cache_min: null   # The shortest prompt, in tokens, that the simulated cache keeps. null is the provider's.
cache_expiry: 300   # Seconds for which the simulated cache keeps a prompt. null is for ever.
# The system prompt.
system: You are a coding assistant. Answer a question about this conversation briefly, with only what holds now.
