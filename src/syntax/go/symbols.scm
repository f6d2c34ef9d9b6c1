; Functions

([(function_declaration name: (_) @name) (method_declaration name: (_) @name) (method_elem name: (_) @name)] @declaration
  (#set! kind function)
  (#set! lists "parameter_types results"))

[(function_declaration body: (_) @body) (method_declaration body: (_) @body)] @declaration

(method_declaration
  receiver: (parameter_list
    (parameter_declaration
      type: [
        (type_identifier) @owner
        (generic_type type: (_) @owner)
        (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])] @type.receiver))) @declaration

; A method that only marks a type as one of a set.
(method_declaration name: (_) @_name (#match? @_name "^[a-z]") (#set! trivial)) @declaration

(_
  parameters: (parameter_list
    [(parameter_declaration name: (_) @names.parameters type: (_) @types.parameter_types)
     (parameter_declaration !name type: (_) @types.parameter_types)
     (variadic_parameter_declaration type: (_) @types.parameter_types)])) @declaration

(_ parameters: (parameter_list (variadic_parameter_declaration)) (#set! has variadic)) @declaration

(_ result: (_) @types.results (#not-match? @types.results "^\\(")) @declaration

(_
  result: (parameter_list
    [(parameter_declaration name: (_) @_name type: (_) @types.results)
     (parameter_declaration !name type: (_) @types.results)])) @declaration

[(function_declaration type_parameters: (_) @type.generics) (type_spec type_parameters: (_) @type.generics)] @declaration

; Types

([(type_spec name: (_) @name) (type_alias name: (_) @name)] @declaration (#set! kind type))

(type_declaration . "type" . [(type_spec) (type_alias)] @declaration) @whole

([(type_spec type: (_) @type.type) (type_alias type: (_) @type.type)] @declaration
  (#not-match? @type.type "^(struct|interface)\\b"))

(type_spec type: (struct_type (field_declaration_list) @body) (#set! kind struct)) @declaration

(type_spec
  type: (interface_type "{" @body)
  (#set! kind interface)
  (#set! abstract)
  (#set! lists methods)) @declaration

; One more method, and what was written to implement the contract's interface no longer does.
(type_spec type: (interface_type [(method_elem name: (_) @names.methods) (type_elem) @types.methods])) @declaration

(type_spec type: (struct_type (field_declaration_list (field_declaration !name type: (_) @type.base)))) @declaration

(field_declaration name: (_) @name @declaration type: (_) @type.type (#set! kind value)) @whole

(field_declaration name: (_) @declaration tag: (_) @value.tag)

; Values

([(const_spec name: (identifier) @name @declaration) (var_spec name: (identifier) @name @declaration)] @whole
  (#set! kind value))

[(const_declaration . "const" . (const_spec name: (_) @declaration))
 (var_declaration . "var" . (var_spec name: (_) @declaration))] @whole

[(const_spec name: (_) @declaration type: (_) @type.type) (var_spec name: (_) @declaration type: (_) @type.type)]

(var_spec name: (_) @declaration !type (#set! inferred))

(const_spec name: (_) @declaration !type (#set! inferred))

(const_spec
  . name: (_) @declaration
  value: (expression_list . [(interpreted_string_literal) (int_literal) (float_literal)] @value.value))

[(block) (parameter_list) (composite_literal)] @local

[(var_spec type: (_) @local) (field_declaration type: (_) @local)]

; Imports

(import_spec) @import

(source_file (comment) @conditional (#match? @conditional "^// ?(go:build|\\+build)"))
