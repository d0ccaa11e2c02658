//! The spellings of kernel names.

use kernscope_formats::names::{base_name, match_key, qualified_name, unqualified_key};

#[test]
fn spellings_of_one_kernel_share_a_key() {
    let kernels: [&[&str]; 8] = [
        &[
            "copy(float4 *, const float4 *)",
            "copy(float4*, float4 const*)",
            "copy",
            "copy.kd",
            "void copy() [clone .kd]",
        ],
        &[
            "void a::<unnamed>::norm<float, (bool)0>(int, T2)",
            "void a::(anonymous namespace)::norm<float, false>(int, float)",
        ],
        &["void a::norm<float, true>(int)", "a::norm<float, 1>"],
        &[
            "k<std::array<char *, (unsigned long)2>, (Mode)-1>(T1)",
            "k<std::array<char*, 2ul>, -1>",
            "k<std::array<char*,2>,-1 >",
        ],
        &["k<const a::B<int> *, const void *>", "k<a::B<int> const*, void const*>"],
        &["k<a::B<int>* const, void const*>"],
        &[
            "void k<void a::f<int>(Base &, const T1 &)::[lambda() (instance 3)]::operator ()() const::[lambda(float) (instance 1)]>(T3)",
            "void k<a::f<int>(Base&, int const&)::{lambda()#3}::operator()() const::{lambda(float)#1}>(int)",
        ],
        &["std::enable_if<!(false), void>::type a::gemv<int>(P)", "std::enable_if<!T7, void>::type a::gemv<int>(T13)"],
    ];
    let mut keys = Vec::new();
    for spellings in kernels {
        let key = match_key(spellings[0]);
        spellings.iter().for_each(|spelling| assert_eq!(match_key(spelling), key, "{spelling}"));
        assert!(!keys.contains(&key), "{key}");
        keys.push(key);
    }
}

#[test]
fn namespaces_count_unless_they_are_dropped() {
    let (full, short) =
        ("void at::native::fill<4, at::native::Functor<float> >(int)", "void fill<4, Functor<float>>(T1)");
    assert_ne!(match_key(full), match_key(short));
    assert_eq!(unqualified_key(full), unqualified_key(short));
}

#[test]
fn names_are_shortened() {
    let cases = [
        ("void a::(anonymous namespace)::k<b::C<1>>(int)", "a::(anonymous namespace)::k<b::C<1>>", "k"),
        ("void <unnamed>::k<4, ...>(int, T2)", "<unnamed>::k<4, ...>", "k"),
        ("(anonymous namespace)::k(int)", "(anonymous namespace)::k", "k"),
        ("main::blocked[abi:v1](Array<long, 1>)", "main::blocked[abi:v1]", "blocked"),
        ("Memcpy HtoD (Pageable -> Device)", "Memcpy HtoD (Pageable -> Device)", "Memcpy HtoD (Pageable -> Device)"),
        ("void größe<int", "größe<int", "größe"),
        ("", "", ""),
    ];
    for (name, qualified, base) in cases {
        assert_eq!((qualified_name(name), base_name(name)), (qualified, base));
    }
}

#[test]
fn any_text_has_a_key_that_is_no_longer_than_twice_itself() {
    let pieces = ["(", ")", "<", ">", "[", "]", "::", ":", " ", "const", "void ", "lambda", "instance", "1u", "é", "*"];
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..20_000 {
        let name: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert!(
            name.contains(base_name(&name))
                && match_key(&name).len().max(unqualified_key(&name).len()) <= 2 * name.len()
        );
    }
}
