# Sends the whole history, whatever the budget.
