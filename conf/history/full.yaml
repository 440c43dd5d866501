# History is left whole, whatever the budget.
