//! Takes the types out of a module, and makes it a function's body.
//!
//! Imports and exports become those of Vite's module runner, `__vite_ssr_import__` and the like, except that an import
//! is not awaited. So `require` can load any module, as it can under pi.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc_diagnostics::OxcDiagnostic;
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;
use oxc_transformer::{TransformOptions, Transformer};
use oxc_transformer_plugins::ModuleRunnerTransform;
use pinion_sdk::script::{Translation, Translator};

struct TypeScript;

impl Translator for TypeScript {
    fn translate(path: &str, text: &str) -> Result<Translation, String> {
        let check = |first: Option<&OxcDiagnostic>| first.map_or(Ok(()), |problem| Err(explain(path, text, problem)));
        let allocator = Allocator::default();
        let kind = SourceType::from_path(path.to_lowercase()).map_err(|cause| cause.to_string())?;
        let kind = if kind.is_typescript() && !path.ends_with(".cts") { kind.with_module(true) } else { kind };
        let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
        let parsed = Parser::new(&allocator, text, kind).with_options(options).parse();
        check(parsed.diagnostics.errors().next())?;
        let mut program = parsed.program;
        program.hashbang = None;

        let scoping = SemanticBuilder::new().with_enum_eval(true).build(&program).semantic.into_scoping();
        let transformer = Transformer::new(&allocator, Path::new(path), &TransformOptions::default());
        check(transformer.build_with_scoping(scoping, &mut program).diagnostics.errors().next())?;
        let scoping = SemanticBuilder::new().build(&program).semantic.into_scoping();
        ModuleRunnerTransform::new().transform(&allocator, &mut program, scoping);

        let (comments, source_map_path) = (CommentOptions::disabled(), Some(path.into()));
        let options = CodegenOptions { comments, source_map_path, ..CodegenOptions::default() };
        let printed = Codegen::new().with_options(options).build(&program);
        let mut lines = Vec::new();
        for token in printed.map.iter().flat_map(|map| map.get_tokens()) {
            if lines.len() <= token.get_dst_line() as usize {
                lines.resize(token.get_dst_line() as usize, lines.last().copied().unwrap_or(1));
                lines.push(token.get_src_line() + 1);
            }
        }
        Ok(Translation { code: printed.code.replace("await __vite_ssr_import__(", "__vite_ssr_import__("), lines })
    }
}

fn explain(path: &str, text: &str, problem: &OxcDiagnostic) -> String {
    let offset = problem.labels.iter().next().map_or(0, |label| label.offset() as usize);
    let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    format!("{} ({path}:{line})", problem.message)
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), translator: TypeScript }
