//! The process that turns TypeScript into JavaScript.

use std::error::Error;
use std::path::Path;
use std::{env, fs, process};

use oxc::allocator::Allocator;
use oxc::ast::ast::Statement;
use oxc::codegen::{Codegen, CodegenOptions};
use oxc::diagnostics::Diagnostics;
use oxc::parser::Parser;
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use oxc::transformer::{TransformOptions, Transformer};

use super::Unit;
use crate::files;

pub const FLAG: &str = "--openclaw-compile-typescript";

pub fn run_compiler_if_asked() {
    let mut args = env::args_os().skip(1);
    if let (Some(flag), Some(order)) = (args.next(), args.next())
        && flag == FLAG
    {
        let outcome = compile_all(order.as_ref()).inspect_err(|error| eprintln!("{error}"));
        process::exit(outcome.is_err().into());
    }
}

fn compile_all(order: &Path) -> Result<(), Box<dyn Error>> {
    for unit in serde_json::from_slice::<Vec<Unit>>(&fs::read(order)?)? {
        let (code, extension) = match compile(&unit) {
            Ok(code) if is_module(&code) => (code, "mjs"),
            Ok(code) => (code, "cjs"),
            // It may be a file that nothing imports.
            Err(mistake) => {
                eprintln!("{mistake}");
                (mistake, "error")
            }
        };
        files::write_atomically(&unit.stem.with_extension(extension), code.as_bytes())?;
    }
    Ok(())
}

fn compile(unit: &Unit) -> Result<String, String> {
    let Unit { source, text, .. } = unit;
    let check = |diagnostics: &Diagnostics| match diagnostics.errors().next() {
        None => Ok(()),
        Some(error) => {
            let offset =
                error.labels.iter().max_by_key(|label| label.primary()).map_or(0, |label| label.offset());
            let before = &text[..text.floor_char_boundary(offset as usize)];
            let column = before.chars().rev().take_while(|char| *char != '\n').count() + 1;
            Err(format!("{}:{}:{column}: {}", source.display(), before.split('\n').count(), error.message))
        }
    };

    let allocator = Allocator::default();
    let language =
        if source.extension().is_some_and(|it| it == "tsx") { SourceType::tsx() } else { SourceType::ts() };
    let parsed = Parser::new(&allocator, text, language.with_unambiguous(true)).parse();
    check(&parsed.diagnostics)?;
    let mut program = parsed.program;
    let analysed =
        SemanticBuilder::new_compiler().with_enum_eval(true).with_check_syntax_error(true).build(&program);
    check(&analysed.diagnostics)?;
    let scoping = analysed.semantic.into_scoping();
    let is_global =
        |name: &str| scoping.root_unresolved_references().keys().any(|used| used.as_str() == name);
    let uses_commonjs = is_global("module") || is_global("exports");

    // Node runs no decorators itself, and oxc lowers only TypeScript's older kind.
    let mut options = TransformOptions::default();
    options.decorator.legacy = true;
    let transformer = Transformer::new(&allocator, source, &options);
    check(&transformer.build_with_scoping(scoping, &mut program).diagnostics)?;
    if uses_commonjs {
        // An `import type` leaves `export {}` behind, which would make the file an ES module.
        program.body.retain(
            |it| !matches!(it, Statement::ExportNamedDeclaration(export) if export.specifiers.is_empty()),
        );
    }

    let options = CodegenOptions { source_map_path: Some(source.clone()), ..CodegenOptions::default() };
    let printed = Codegen::new().with_options(options).build(&program);
    let map = printed.map.map(|map| format!("//# sourceMappingURL={}\n", map.to_data_url()));
    Ok(printed.code + &map.unwrap_or_default().replacen("charset=utf-8;", "", 1))
}

fn is_module(code: &str) -> bool {
    Parser::new(&Allocator::default(), code, SourceType::unambiguous())
        .parse()
        .program
        .source_type
        .is_module()
}
