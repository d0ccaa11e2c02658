//! Counters over kernels by their meaning, and the expression language, on tables small enough to check by hand.

use crate::support::*;

/// `a` has samples 0 and 1 to itself and `b` sample 2. Sample 3 is idle, and `c` runs in a gap.
fn run() -> Scratch {
    let here = Scratch::new();
    here.write("kernels.csv", "name,stream,start_ns,end_ns\na,1,0,200000\nb,1,200000,300000\nc,1,450000,480000\n");
    here.write("counts.csv", "start_ns,end_ns,dram__bytes_read.sum,sm__cycles_active.sum,zero\n0,100000,100,10,0\n100000,200000,300,90,0\n200000,300000,50,0,0\n300000,400000,7,0,0\n");
    here.write("levels.csv", "time_ns,clock\n0,10\n50000,30\n");
    here
}

fn report(here: &Scratch, more: &[&str]) -> Output {
    here.run(&[&["report", "kernels.csv", "counts.csv", "levels.csv", "--format", "json"], more].concat())
}

#[test]
fn each_meaning_combines_in_its_own_way_and_missing_is_not_zero() {
    let report = report(&run(), &[]).json();
    let (a, read) = (row(&report, "a"), "dram__bytes_read.sum");
    assert_near(metric(a, read), 400.0, 1e-12);
    assert_eq!((metric(a, "clock"), &a["metrics"][read]["basis"]), (25.0, &"sampled".into()));
    assert_eq!(row(&report, "c")["metrics"][read], serde_json::json!({ "value": null }));
    assert_eq!([&report["overall"][read]["value"], &report["overall"][read]["coverage"]], [457.0, 400.0 / 480.0]);
    assert_eq!(warning_codes(&report), ["counter_all_zero"]);
}

#[test]
fn a_range_that_cuts_a_sample_is_an_estimate_with_bounds() {
    let overall = report(&run(), &["--range", "50us..200us"]).json()["overall"]["dram__bytes_read.sum"].clone();
    assert_eq!(
        (&overall["basis"], [&overall["low"], &overall["value"], &overall["high"]].map(|value| value.as_f64())),
        (&"shared".into(), [300.0, 350.0, 400.0].map(Some))
    );
}

#[test]
fn ratios_are_formed_from_sums_with_their_units() {
    let metrics = [
        "per_cycle=`dram__bytes_read.sum` / sm__cycles_active.sum",
        "rate=memory.read_bytes/duration",
        "mixed=-max(1, per_cycle, 2) * (3 - 1e0) + min(clock, 5)",
    ];
    let report = report(&run(), &metrics.iter().flat_map(|metric| ["--metric", metric]).collect::<Vec<_>>()).json();
    let a = row(&report, "a");
    [("per_cycle", 4.0), ("rate", 2e6), ("mixed", -3.0)]
        .into_iter()
        .for_each(|(name, expected)| assert_near(metric(a, name), expected, 1e-12));
    assert_eq!([&a["metrics"]["per_cycle"]["unit"], &a["metrics"]["rate"]["unit"]], ["B/cycle", "B/s"]);
    assert!(row(&report, "b")["metrics"]["per_cycle"]["value"].is_null(), "division by zero gives no value");
}

#[test]
fn faults_are_pointed_at() {
    let here = run();
    let fails = |metric: &str, words: &[&str]| report(&here, &["--metric", metric]).fails(1, words);
    fails("x=2 * dram__bytes_red.sum", &["the nearest is dram__bytes_read.sum", "\n        ^^^^^^^^^^^^^^^^^^^"]);
    fails("x=(1 + ", &["expected a number"]);
    fails("x=dram__bytes_read.sum + duration", &["unlike units", "B and s", "\n                         ^"]);
    fails("x=l1.hit_rate", &["--counters l1tex__t_sectors_lookup_hit.sum,l1tex__t_sectors_lookup_miss.sum"]);
    fails("x=cores", &["--gpu"]);
    fails(&format!("x={}1{}", "(".repeat(5000), ")".repeat(5000)), &["64 deep"]);
    report(&here, &["--metric", "x=y", "--metric", "y=1+x"]).fails(1, &["cycle", "x -> y"]);
    report(&here, &["--metric", "nameless"]).fails(2, &["NAME=EXPR"]);
    report(&here, &["--gpu", "Voodoo2"]).fails(1, &["Voodoo2", "H200"]);
}

#[test]
fn the_users_file_is_read_as_editors_save_it() {
    let here = run();
    std::fs::create_dir(here.path("kernscope")).unwrap();
    let text = "[[metric]]\r\nname = 'mine'\r\nunit = '%'\r\nformula = 'clock * 10'\r\n[[metric]]\r\nname = 'elsewhere'\r\nformula = 'other_gpu'\r\n";
    for bytes in [
        format!("\u{feff}{text}").into_bytes(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        here.write("kernscope/metrics.toml", bytes);
        let report = report(&here, &[]).json();
        assert!(metric(row(&report, "a"), "mine") == 250.0 && warning_codes(&report).contains(&"percentage_above_100"));
    }
    assert_eq!(
        row(&here.json(&["counters", "counts.csv"]), "elsewhere")["unavailable"],
        "record with --counters other_gpu"
    );
    here.write("kernscope/metrics.toml", "[[metric]]\nname = 'x'\nformla = '1'\n");
    report(&here, &[]).fails(1, &["metrics.toml", "line 3", "formla"]);
}

#[test]
fn launches_without_durations_keep_their_values_and_give_no_rates() {
    let here = Scratch::new();
    let mut table = String::from("ID,Kernel Name,Section Name,Metric Name,Metric Unit,Metric Value\n");
    for (id, (bytes, percent)) in [(100, 10), (200, 20), (600, 90)].into_iter().enumerate() {
        table += &format!("{id},k,s,dram__bytes_read.sum,byte,{bytes}\n");
        table += &format!("{id},k,s,dram__bytes_write.sum,byte,{bytes}\n");
        table += &format!("{id},k,s,lts__t_sector_hit_rate.pct,%,{percent}\n");
    }
    here.write("ncu.csv", table);
    let report = here.json(&["report", "ncu.csv"]);
    for metrics in [&row(&report, "k")["metrics"], &report["overall"]] {
        assert_eq!(metrics["memory.read_bytes"]["value"], 900.0, "{metrics}");
        assert_eq!(metrics["lts__t_sector_hit_rate.pct"]["value"], 40.0);
        assert!(metrics["memory.read_bytes"]["coverage"].is_null());
        assert!(metrics["memory.bandwidth"].get("value").unwrap().is_null());
    }
}
