; Patterns for JavaScript only. TypeScript's grammar names these nodes differently.
(class_heritage [(identifier) (member_expression)] @base)
(field_definition property: (_) @name value: [(arrow_function) (function_expression)]) @function
(field_definition property: (_) @variable value: (new_expression) @value)
(formal_parameters (identifier) @variable)
