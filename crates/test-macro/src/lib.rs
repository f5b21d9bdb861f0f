//! `#[test]`, for tests that `clearance_testkit::skip` may end.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Runs the function's body through `clearance_testkit::unless_skipped`.
#[proc_macro_attribute]
pub fn test(_: TokenStream, function: TokenStream) -> TokenStream {
    let code = |text: &str| text.parse::<TokenStream>().unwrap_or_default();
    let group = |delimiter, inner| TokenStream::from(TokenTree::from(Group::new(delimiter, inner)));
    let mut signature: Vec<_> = function.into_iter().collect();
    let closure = code("||").into_iter().chain(signature.pop()).collect();
    let call =
        [code("clearance_testkit::unless_skipped"), group(Delimiter::Parenthesis, closure)].into_iter().collect();
    [code("#[::core::prelude::v1::test]"), signature.into_iter().collect(), group(Delimiter::Brace, call)]
        .into_iter()
        .collect()
}
