# A new process builds the index from nothing and is asked at once.
index: cold   # cold or warm. Choosing the option sets it.
prompt: conversation   # conversation lets the provider's prompt cache help within one conversation. none never does.
