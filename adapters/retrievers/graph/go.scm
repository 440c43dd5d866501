(function_declaration name: (identifier) @name) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (field_identifier) @name) @function
(method_elem name: (field_identifier) @name) @function
(type_spec name: (type_identifier) @name) @class
(type_alias name: (type_identifier) @name) @class
(field_declaration !name type: (_) @base)
(interface_type (type_elem (_) @base))
(call_expression function: [(identifier) (selector_expression)] @call)
[(import_spec) (package_clause)] @import

(parameter_declaration name: (identifier) @variable type: (_) @type)
(field_declaration name: (field_identifier) @variable type: (_) @type)
(var_spec name: (identifier) @variable type: (_) @type)
(var_spec . name: (identifier) @variable value: (expression_list . (_) @value))
(short_var_declaration left: (expression_list . (identifier) @variable) right: (expression_list . (_) @value))
(function_declaration result: (_) @returned_type)
(method_declaration result: (_) @returned_type)
(method_elem result: (_) @returned_type)
