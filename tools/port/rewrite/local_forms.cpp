// The forms that keep a site's state in its own function.

#include <algorithm>
#include <array>

#include "rewrite/rewriter.hpp"

namespace gantry::port {
namespace {

using Texts = std::vector<std::string>;

std::string name_for_copy(const Value& value, std::size_t index) {
  const auto [text, node] = value.expression;
  if (value.is_object && text.back().is_word()) return str_format("{}_arg", text.back().text);
  for (const Node& part : node->subtree()) {
    if (part.variable != nullptr) return part.name + "_arg";
  }
  return str_format("arg{}", index);
}

std::string host_type(const Value& value, const KernelParameters::Parameter& parameter) {
  if (parameter.kind == DeclaredKind::floating && (value.type == "float" || value.type == "double"))
    return value.type;
  const bool is_integer =
      value.setter->call->kind == CallKind::integer || value.expression.is_address();
  const bool is_any_integer = is_integer && !value.is_pointer && !parameter.is_aggregate;
  return str_format("gantry::{}<{}>", is_any_integer ? "AnyInteger" : "Untyped", parameter.size);
}

class SiteWriter {
 public:
  SiteWriter(Rewriter& rewriter, const Site& site)
      : rewriter_(rewriter), file_(rewriter.file), site_(site) {
    for (const Setter& setter : site.setters) rewriter.remove(setter);
  }

  void write_list(const std::vector<Value>& arguments) {
    Texts addresses;
    const Setter* last = nullptr;
    for (const Value& value : arguments) {
      addresses.push_back(address_of(value, addresses.size()));
      last = std::max(last, value.setter);
    }
    write_launches(last == nullptr ? rewriter_.null : declare_array(*last, "args", addresses),
                   rewriter_.null);
  }

  void write_buffer() {
    if (site_.parameters.empty() && site_.size == 0)
      return write_launches(rewriter_.null, rewriter_.null);
    const Setter* size = site_.setter_of(CallKind::size);
    const Setter* last = site_.is_packed ? std::max(size, site_.parameters[0]) : size;
    const std::string buffer =
        site_.is_packed ? address_of(value_of(file_, *site_.parameters[0]), 0) : fill_buffer();
    const std::string total = declare({size, {*size->call, 1}, "size_t"}, "params_size");
    const Texts items{"CU_LAUNCH_PARAM_BUFFER_POINTER, " + buffer,
                      "CU_LAUNCH_PARAM_BUFFER_SIZE, &" + total, "CU_LAUNCH_PARAM_END"};
    const std::string extra = declare_array(*last, "extra", items);
    // The driver refuses a buffer of no bytes.
    write_launches(rewriter_.null, site_.is_packed
                                       ? str_format("{} ? {} : {}", total, extra, rewriter_.null)
                                       : extra);
  }

  void write_typed(const std::vector<Value>& arguments, const KernelParameters& kernel) {
    Texts types;
    Texts values;
    for (const Value& value : arguments) {
      types.push_back(host_type(value, kernel.parameters[types.size()]));
      std::string passed = value.needs_copy ? declare(value, name_for_copy(value, values.size()))
                                            : rewriter_.copy(value.expression.text);
      if (value.is_pointer) {
        passed = str_format("*(const {}*)({})", types.back(), passed);
      } else if (value.expression.node->type().kind == CXType_Pointer) {
        passed = str_format("gantry::device_ptr({})", passed);
      }
      values.push_back(passed);
    }
    const auto extent = [](const std::string& size) {
      return size.find_first_not_of("0123456789") == std::string::npos
                 ? size
                 : str_format("unsigned({})", size);
    };
    const auto [x, y, z, shared] = read_shape();
    for (const Call* launch : site_.launches) {
      const auto [function, width, height, stream] = parts_of(*launch);
      Texts groups{str_format("{}, {}", function, stream),
                   str_format("{{.grid = {{{}, {}}}, .block = {{{}, {}, {}}}{}}}", extent(width),
                              extent(height), extent(x), extent(y), extent(z),
                              shared == "0" ? "" : ", .shared_bytes = " + extent(shared))};
      if (!values.empty()) groups.push_back(detail::join(values, ", "));
      replace_launch(*launch, str_format("gantry::try_launch<void({})>", detail::join(types, ", ")),
                     groups);
    }
    rewriter_.includes.insert("gantry/try_launch.hpp");
  }

 private:
  std::string address_of(const Value& value, std::size_t index) {
    if (value.needs_copy) return "&" + declare(value, name_for_copy(value, index));
    std::string expression = rewriter_.copy(value.expression.text);
    if (value.is_pointer) return expression;
    const CXType type = value.expression.node->type();
    if (clang_isConstQualifiedType(type) == 0 && clang_isVolatileQualifiedType(type) == 0)
      return "&" + expression;
    return (rewriter_.declaration("void*", "").ends_with('*') ? "(void *)&" : "(void*)&") +
           expression;
  }

  std::string fresh(const std::string& wanted) {
    return rewriter_.fresh_name(*site_.calls[0]->node->function, wanted);
  }

  /// Has the value's setter declare a variable for it, and returns that variable's name.
  std::string declare(const Value& value, const std::string& wanted) {
    const std::string name = fresh(wanted);
    rewriter_.add(*value.setter, str_format("{} = {};", rewriter_.declaration(value.type, name),
                                            rewriter_.copy(value.expression.text)));
    return name;
  }

  /// The same for an array of addresses.
  std::string declare_array(const Setter& place, const std::string& wanted, const Texts& items) {
    const std::string name = fresh(wanted);
    const std::string start = rewriter_.declaration("void*", name + "[] = {");
    const std::string margin = file_.source.indent_at(place.statement().token->range.begin) +
                               std::string(start.size(), ' ');
    rewriter_.add(place, start + rewriter_.edits.wrapped(items, margin) + "};");
    return name;
  }

  std::string fill_buffer() {
    const std::string buffer = fresh("params");
    rewriter_.add(site_.setters.front(), str_format("unsigned char {}[4096] = {{0}};", buffer));
    for (const Setter* setter : site_.parameters)
      rewriter_.add(*setter, copy_into(buffer, *setter));
    rewriter_.includes.insert("string.h");
    return buffer;
  }

  std::string copy_into(const std::string& buffer, const Setter& setter) {
    const std::vector<Tokens>& arguments = setter.call->arguments;
    const std::string target = str_format("&{}[{}]", buffer, rewriter_.copy(arguments[1]));
    if (setter.call->kind == CallKind::bytes)
      return str_format("memcpy({}, {}, {});", target, rewriter_.copy(arguments[2]),
                        rewriter_.copy(arguments[3]));
    Value value = value_of(file_, setter);
    value.needs_copy = !value.is_object;
    return str_format("memcpy({}, {}, sizeof({}));", target, address_of(value, setter.bytes.begin),
                      value.type);
  }

  void write_launches(const std::string& list, const std::string& extra) {
    const auto [x, y, z, shared] = read_shape();
    for (const Call* launch : site_.launches) {
      const auto [function, width, height, stream] = parts_of(*launch);
      replace_launch(
          *launch, "cuLaunchKernel",
          {str_format("{}, {}, {}, 1", function, width, height), str_format("{}, {}, {}", x, y, z),
           str_format("{}, {}, {}, {}", shared, stream, list, extra)});
    }
  }

  /// The block's three extents, and the shared memory.
  std::array<std::string, 4> read_shape() {
    const auto part = [&](CallKind kind, std::size_t argument, const char* name) -> std::string {
      const Setter* setter = site_.setter_of(kind);
      if (setter == nullptr) return "0";
      const Value value{setter, {*setter->call, argument}, "unsigned int"};
      return lasts(file_, site_, value) ? rewriter_.copy(setter->call->arguments[argument])
                                        : declare(value, name);
    };
    return {part(CallKind::shape, 1, "block_x"), part(CallKind::shape, 2, "block_y"),
            part(CallKind::shape, 3, "block_z"), part(CallKind::shared_size, 1, "shared_bytes")};
  }

  /// The function, the grid's width and height, and the stream.
  std::array<std::string, 4> parts_of(const Call& launch) const {
    std::array<std::string, 4> parts{"", "1", "1", rewriter_.null};
    for (std::size_t i = 0; i < launch.arguments.size(); ++i)
      parts.at(i) = file_.source.text(launch.arguments[i]);
    return parts;
  }

  void replace_launch(const Call& launch, const std::string& callee, const Texts& groups) {
    constexpr std::size_t furthest = 60;
    const Range arguments = range_of(inside(*argument_list(*launch.name)));
    const std::size_t line = file_.source.line_start(arguments.begin);
    const std::string indent = file_.source.indent_at(line);
    std::size_t column = arguments.begin - line - indent.size();
    if (line <= launch.name->range.begin) column += callee.size() - launch.name->text.size();
    rewriter_.edits.replace(launch.name->range, callee);
    rewriter_.edits.replace(
        arguments,
        rewriter_.edits.wrapped(groups, indent + std::string(column > furthest ? 8 : column, ' ')));
  }

  Rewriter& rewriter_;
  const HostFile& file_;
  const Site& site_;
};

}  // namespace

void write_list(Rewriter& rewriter, const Site& site, const std::vector<Value>& arguments,
                const KernelParameters* typed_kernel) {
  if (typed_kernel != nullptr) {
    SiteWriter{rewriter, site}.write_typed(arguments, *typed_kernel);
  } else {
    SiteWriter{rewriter, site}.write_list(arguments);
  }
}

void write_buffer(Rewriter& rewriter, const Site& site) {
  SiteWriter{rewriter, site}.write_buffer();
}

}  // namespace gantry::port
