use proc_macro::TokenStream;

#[proc_macro]
pub fn count(tokens: TokenStream) -> TokenStream {
    tokens.into_iter().count().to_string().parse().expect("it is a number")
}
