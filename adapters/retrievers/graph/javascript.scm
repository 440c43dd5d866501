; These patterns are also used for TypeScript.
(function_declaration name: (identifier) @name) @function
(generator_function_declaration name: (identifier) @name) @function
(function_expression name: (identifier) @name) @function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @function
(assignment_expression
  left: (member_expression object: (_) @owner property: (property_identifier) @name)
  right: [(arrow_function) (function_expression)]) @function
(class_declaration name: (_) @name) @class
(variable_declarator name: (identifier) @name value: (class)) @class
(call_expression function: [(identifier) (member_expression)] @call)
(new_expression constructor: [(identifier) (member_expression)] @call)
(import_statement) @import
(export_statement) @import
(variable_declarator
  value: (call_expression function: (identifier) @_callee arguments: (arguments . (string)))
  (#eq? @_callee "require")) @import

(variable_declarator
  name: (identifier) @variable
  value: [(new_expression) (call_expression) (await_expression) (member_expression) (this)] @value)
(assignment_expression left: (member_expression) @variable right: [(new_expression) (call_expression) (identifier)] @value)
(return_statement [(new_expression) (call_expression) (identifier) (this)] @returned)
