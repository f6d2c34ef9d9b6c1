; Values

(variable_declarator name: (identifier) @name (#set! kind value)) @declaration

[(lexical_declaration . (variable_declarator) @declaration) (variable_declaration . (variable_declarator) @declaration)] @whole

([(public_field_definition name: (_) @name) (property_signature name: (_) @name)] @declaration
  (#set! kind value)
  (#set! public))

[(variable_declarator type: (_) @type.type)
 (public_field_definition type: (_) @type.type)
 (property_signature type: (_) @type.type)] @declaration

; A value whose type is inferred may still have the contract's.
([(variable_declarator !type value: (_)) (public_field_definition !type value: (_))] @declaration (#set! inferred))

(variable_declarator value: [(string) (number) (true) (false)] @value.value) @declaration

(property_signature (#set! lists optional)) @declaration

(property_signature "?" @names.optional) @declaration

(assignment_expression
  left: (member_expression object: (this) property: (property_identifier) @name)
  (#set! kind value)
  (#set! attribute)
  (#set! public)) @declaration

([(required_parameter [(accessibility_modifier) "readonly"] pattern: (_) @name type: (_)? @type.type)
  (optional_parameter [(accessibility_modifier) "readonly"] pattern: (_) @name type: (_)? @type.type)] @declaration
  (#set! kind value)
  (#set! attribute)
  (#set! public))

; Functions

([(function_declaration name: (_) @name body: (_) @body)
  (generator_function_declaration name: (_) @name body: (_) @body)
  (variable_declarator value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)])
  (public_field_definition value: (arrow_function body: (_) @body))] @declaration
  (#set! kind function)
  (#set! lists parameters))

(function_signature name: (_) @name (#set! kind function) (#set! lists parameters) (#set! variant)) @declaration

([(method_definition name: (_) @name body: (_) @body)
  (method_signature name: (_) @name)
  (abstract_method_signature name: (_) @name)] @declaration
  (#set! kind function)
  (#set! public)
  (#set! lists "parameters static"))

(method_signature (#set! variant)) @declaration

(abstract_method_signature (#set! abstract)) @declaration

[(method_definition "static" @names.static) (method_signature "static" @names.static)] @declaration

([(method_definition "get") (method_signature "get") (abstract_method_signature "get")] @declaration (#set! getter))

([(method_definition "set") (method_signature "set") (abstract_method_signature "set")] @declaration (#set! ignored))

([(method_definition name: (_) @_name) (method_signature name: (_) @_name)] @declaration
  (#eq? @_name "constructor")
  (#set! constructor)
  (#set! trivial))

; A function that is the value of a name has its parts one level down.
[(_ parameters: (formal_parameters (_ pattern: (_) @names.parameters)))
 (_ value: (_ parameters: (formal_parameters (_ pattern: (_) @names.parameters))))
 (_ value: (arrow_function parameter: (_) @names.parameters))] @declaration

[(_ parameters: (formal_parameters (_ pattern: (_) @label type: (_) @type.type)))
 (_ value: (_ parameters: (formal_parameters (_ pattern: (_) @label type: (_) @type.type))))] @declaration

([(_ parameters: (formal_parameters [(optional_parameter pattern: (_) @label) (_ pattern: (_) @label value: (_))]))
  (_ value: (_ parameters: (formal_parameters [(optional_parameter pattern: (_) @label) (_ pattern: (_) @label value: (_))])))] @declaration
  (#set! has "a default"))

[(_ parameters: (formal_parameters (_ pattern: (_) @label value: (_) @value.default)))
 (_ value: (_ parameters: (formal_parameters (_ pattern: (_) @label value: (_) @value.default))))] @declaration

[(_ return_type: (_) @type.returns) (_ value: (_ return_type: (_) @type.returns))] @declaration

[(_ type_parameters: (_) @type.generics) (_ value: (_ type_parameters: (_) @type.generics))] @declaration

; Types

([(class_declaration name: (_) @name body: (_) @body) (abstract_class_declaration name: (_) @name body: (_) @body)] @declaration
  (#set! kind class))

(_ (class_heritage [(extends_clause value: (_) @type.base) (implements_clause (_) @type.implements)])) @declaration

(interface_declaration
  name: (_) @name
  body: (_) @body
  (#set! kind interface)
  (#set! abstract)
  (#set! variant)
  (#set! lists required_fields)) @declaration

(interface_declaration (extends_type_clause type: (_) @type.base)) @declaration

; One more required field, and what a dependant builds from the contract no longer compiles.
(interface_declaration
  body: (_ (property_signature name: (_) @names.required_fields) @_field (#not-match? @_field "^[^:]*\\?"))) @declaration

(type_alias_declaration
  name: (_) @name
  value: (_) @type.type
  (#set! kind value)
  (#set! type)
  (#set! variant)) @declaration

(enum_declaration name: (_) @name body: (_) @type.members (#set! kind value) (#set! type)) @declaration

; Visibility

(export_statement
  declaration: [
    (_) @declaration
    (_ (variable_declarator) @declaration)
    (ambient_declaration [(_) @declaration (_ (variable_declarator) @declaration)])]
  (#set! public)) @whole

(export_statement !source (export_clause (export_specifier name: (_) @exported)))

(export_statement value: (identifier) @exported)

(assignment_expression
  left: (_) @_target
  right: [(identifier) @exported (object [(shorthand_property_identifier) @exported (pair value: (identifier) @exported)])]
  (#match? @_target "^(module\\.)?exports\\b"))

(_ (accessibility_modifier) @_access (#eq? @_access "private") (#set! private)) @declaration

(_ name: (private_property_identifier) (#set! private)) @declaration

[(statement_block) (object) (object_type) (class) (for_statement) (for_in_statement)] @local

; Imports

[(import_statement source: (_)) (export_statement source: (_))] @import

(call_expression
  function: [(import) (identifier)] @_name
  arguments: (arguments . (string))
  (#any-of? @_name "import" "require")) @import

[(try_statement) (if_statement) (ternary_expression)] @optional

(export_statement "*" source: (_)) @open

((identifier) @open (#any-of? @open "exports" "module"))

(export_statement "=") @open
