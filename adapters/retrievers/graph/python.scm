(function_definition name: (identifier) @name) @function
(class_definition name: (identifier) @name) @class
(class_definition superclasses: (argument_list [(identifier) (attribute)] @base))
(class_definition superclasses: (argument_list (subscript value: [(identifier) (attribute)] @base)))
(call function: (identifier) @call)
(decorator [(identifier) (attribute)] @call)
(attribute) @member
[(import_statement) (import_from_statement)] @import

(assignment left: [(identifier) (attribute)] @variable type: (type) @type)
(assignment
  left: [(identifier) (attribute)] @variable
  right: [(call) (identifier) (attribute) (await) (boolean_operator) (conditional_expression)] @value)
(as_pattern . (call) @value alias: (as_pattern_target (identifier) @variable))
(typed_parameter . (identifier) @variable type: (type) @type)
(typed_default_parameter name: (identifier) @variable type: (type) @type)
(parameters (identifier) @variable)
(default_parameter name: (identifier) @variable)
(function_definition return_type: (type) @returned_type)
(return_statement [(call) (identifier) (attribute) (await) (conditional_expression)] @returned)
