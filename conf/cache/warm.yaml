# One process builds the index. A new one loads it, and first answers some unscored queries.
index: warm   # cold or warm. Choosing the option sets it.
warm_up: 20   # How many unscored queries come first.
prompt: conversation   # conversation lets the provider's prompt cache help within one conversation. none never does.
