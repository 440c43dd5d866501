(function_signature name: (identifier) @name) @function
(method_signature name: (property_identifier) @name) @function
(abstract_method_signature name: (property_identifier) @name) @function
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @function
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(type_alias_declaration name: (_) @name) @class
(extends_clause value: [(identifier) (member_expression)] @base)
(implements_clause (_) @base)
(extends_type_clause (_) @base)

(variable_declarator name: (identifier) @variable type: (type_annotation (_) @type))
(public_field_definition name: (_) @variable type: (type_annotation (_) @type))
(public_field_definition name: (_) @variable value: (new_expression) @value)
(property_signature name: (_) @variable type: (type_annotation (_) @type))
(required_parameter pattern: (identifier) @variable type: (type_annotation (_) @type)?)
(optional_parameter pattern: (identifier) @variable type: (type_annotation (_) @type)?)
(required_parameter (accessibility_modifier) pattern: (identifier) @field type: (type_annotation (_) @type))
(function_declaration return_type: (type_annotation (_) @returned_type))
(method_definition return_type: (type_annotation (_) @returned_type))
(method_signature return_type: (type_annotation (_) @returned_type))
(arrow_function return_type: (type_annotation (_) @returned_type))
