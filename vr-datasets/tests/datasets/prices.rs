//! Price tables, as sites and spreadsheets write them.

use rstest::rstest;
use vr_datasets::{DateOrder, PriceOptions, Quoted, ReadError, Returns, read_returns};

use crate::{assert_refused, file, on_threads};

const PRICES: [[f64; 2]; 4] = [[1000.0, 8.0], [1250.0, 4.0], [2500.0, 6.0], [1250.0, 7.5]];
const RETURNS: [f64; 6] = [25.0, -50.0, 100.0, 50.0, -50.0, 25.0];

fn load_with(text: &str, options: &PriceOptions) -> Result<Returns, ReadError> {
    read_returns(file(text), options)
}

fn load(text: &str) -> Result<Returns, ReadError> {
    load_with(text, &PriceOptions::default())
}

/// The table of `PRICES` with these dates, in this order of rows.
fn dated(dates: &str, order: [usize; 4]) -> String {
    let dates: Vec<&str> = dates.split('|').collect();
    let row = |at: usize| format!("\"{}\",{},{}\n", dates[at], PRICES[at][0], PRICES[at][1]);
    format!("Date,A,B\n{}", order.map(row).concat())
}

#[track_caller]
fn assert_usual(text: &str) -> Returns {
    let returns = load(text).unwrap();
    assert_eq!((returns.percent.values(), &*returns.assets.join(" ")), (&RETURNS[..], "A B"));
    returns
}

#[rstest]
#[case("2023-12-28|2023-12-29|2024-01-02|2024-02-01")]
#[case("12/28/2023|12/29/2023|1/2/2024|2/1/2024")]
#[case("28.12.2023|29.12.2023|02.01.2024|01.02.2024")]
#[case("28-Dec-1999|29-DEC-1999|2-Jan-2000|1 February 2000")]
#[case("Dec 28, 2023|Friday, December 29th, 2023|Jan. 2, 2024|Feb 1 2024")]
#[case("2024-01-02T09:30:00Z|2024-01-02 09:30:00.5-05:00|2024-01-02 16:00|2024/1/3")]
#[case("1/13/2024 12:05 AM|1/13/2024 11:00 AM|1/13/2024 12:30 PM|1/13/2024 1:00 PM")]
#[case("20231228|20231229|20240102|20240201")]
#[case("202311|202312|202401|202402")]
#[case("Nov 2023|2023-12|01/2024|2024年2月")]
#[case("45288|45289|45293.5|45323")]
#[case("1703721600|1703808000|1704153600|1706745600")]
fn dates_put_the_rows_in_order(#[case] dates: &str) {
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]] {
        assert_usual(&dated(dates, order));
    }
}

#[rstest]
#[case("12/30/99|12/31/99|1/3/00|1/4/00")]
#[case("30-Jan-24|31-Jan-24|01-Feb-24|02-Feb-24")]
#[case("Nov-68|Dec-68|Jan-69|Feb-69")]
#[case("11/01/2024|12/01/2024|01/02/2024|02/02/2024")]
#[case("01/11/2024|01/12/2024|02/01/2024|02/02/2024")]
fn the_order_of_the_file_settles_short_dates(#[case] dates: &str) {
    assert_usual(&dated(dates, [0, 1, 2, 3]));
    assert_usual(&dated(dates, [3, 2, 1, 0]));
}

#[test]
fn dates_that_could_run_either_way_need_their_order() {
    let text = dated("04/01/2024|03/02/2024|02/03/2024|01/04/2024", [0, 1, 2, 3]);
    assert_refused(load(&text), "line 2, column 1: \"04/01/2024\" can be read as different dates");
    let read =
        |order| load_with(&text, &PriceOptions { date_order: Some(order), ..Default::default() });
    assert_eq!(read(DateOrder::DayFirst).unwrap().percent.values(), RETURNS);
    assert_eq!(read(DateOrder::MonthFirst).unwrap().percent.row(0)[0], 100.0);
}

#[rstest]
#[case::title_and_footer(
    "Closing prices\nExported,2024-03-01\n\nDate,A,B,C\n2024-01-01,1000,8,\n2024-01-02,1250,4,\n\
     2024-01-03,2500,6,\n2024-01-04,1250,7.5,\n\nSource: an exchange\n"
)]
#[case::currencies_and_dates_last(
    "A,B,As of\n\"$1,000.00\",8 EUR,2024-01-01\n\"US$1,250\",EUR 4,2024-01-02\n\
     \"$2,500.00\",€6,2024-01-03\n\"$1,250.00\",7.5 EUR,2024-01-04\n"
)]
#[case::german(
    "Datum;A;B\n04.01.2024;1.250,00 €;7,50\n03.01.2024;2.500,00 €;6\n02.01.2024;1.250;4\n\
     01.01.2024;1.000;8\n"
)]
#[case::holidays_and_a_repeat(
    ",Date,A,B\n0,2024-01-01,null,null\n1,2024-01-02,1000,8\n2,2024-01-03,1250,4\n3,2024-01-04,.,.\n\
     4,2024-01-08,2500,6\n5,2024-01-09,1250,7.5\n6,2024-01-09,1250,7.5\n"
)]
#[case::yfinance(
    "Price,Close,Close,Volume,Volume\nTicker,A,B,A,B\nDate,,,,\n2024-01-01,1000,8,0,5\n\
     2024-01-02,1250,4,3,5\n2024-01-03,2500,6,3,5\n2024-01-04,1250,7.5,3,5\n"
)]
#[case::quantmod(
    "A.Close A.Volume A.Adjusted B.Close B.Volume B.Adjusted\n2024-01-01 1 1 1000 1 1 8\n\
     2024-01-02 1 1 1250 1 1 4\n2024-01-03 1 1 2500 1 1 6\n2024-01-04 1 1 1250 1 1 7.5\n"
)]
#[case::unnamed_months(",A,B\n202404,1250,7.5\n202403,2500,6\n202402,1250,4\n202401,1000,8\n")]
#[case::no_dates("A,B\n1000,8\n1250,4\n2500,6\n1250,7.5\n")]
fn exports_read_like_the_clean_table(#[case] text: &str) {
    assert_usual(text);
}

#[test]
fn tickers_may_be_numbers_or_the_names_of_fields() {
    for names in ["7203,6758", "LOW,PRICE", "OPEN,LOW"] {
        let text = dated("2021-01-01|2022-01-01|2023-01-01|2024-01-01", [0, 1, 2, 3]);
        let returns = load(&text.replace("A,B", names)).unwrap();
        assert_eq!((returns.percent.values(), &*returns.assets.join(",")), (&RETURNS[..], names));
    }
}

#[test]
fn a_gap_holds_the_last_price_and_the_history_is_what_all_assets_share() {
    let text = "day,A,B\n1,5,\n2,10,NA\n3,,2\n4,20,4\n5,null,1\n6,10,2\n7,,3\n";
    let returns = load(text).unwrap();
    assert_eq!(returns.percent.values(), [100.0, 100.0, 0.0, -75.0, -50.0, 100.0]);
    let notices = returns.notices.join("\n");
    for expected in ["B has no price before 3", "A has no price after 6", "last one: 2 of A"] {
        assert!(notices.contains(expected), "{notices}");
    }
}

#[test]
fn returns_are_read_as_percents_and_whole_rows() {
    let options = PriceOptions { input: Quoted::Returns, ..PriceOptions::default() };
    let text = "Date,A,B\n2024-01-01,,\n2024-01-02,1.5%,-2\n2024-01-03,1,NA\n2024-01-04,(3),0\n";
    assert_eq!(load_with(text, &options).unwrap().percent.values(), [1.5, -2.0, -3.0, 0.0]);
}

#[rstest]
#[case("2024-01-03,0,6", "line 4, column 2: \"0\" of A is not a positive price")]
#[case("2024-01-03,3,-6", "line 4, column 3: \"-6\" of B is not a positive price")]
#[case("2024-01-03,3,oops", "line 4, column 3: \"oops\" is not a number")]
#[case("2024-02-30,3,6", "line 4, column 1: \"2024-02-30\" is not a date")]
#[case("Total,3,6", "line 4, column 1: \"Total\" is not a date")]
#[case("2024-01-01,3,6", "line 4, column 1: \"2024-01-01\" is also the date of line 2")]
#[case("2024-01-03,0.24 Dividend", "line 4: expected 3 cells, found 2")]
#[case(
    "13/01/2024,3,6\n01/14/2024,3,6",
    "line 5, column 1: \"01/14/2024\" does not have the order"
)]
fn a_bad_row_is_named(#[case] row: &str, #[case] message: &str) {
    let text = format!("Date,A,B\n2024-01-01,1,2\n2024-01-02,2,3\n{row}\n2024-03-01,4,5\n");
    assert_refused(load(&text), message);
}

#[rstest]
#[case("Date,A\n2024-01-01,1\n2024-01-02,2\n", "two periods of returns, and there are 1")]
#[case("Date,Name\n2024-01-01,x\n2024-01-02,y\n", "no column holds numbers")]
#[case("day,A,B\n1,1,\n2,2,\n3,,1\n4,,2\n", "B starts at 3, but A ends at 2")]
#[case("D,A,E,B\n2024-01-01,1,2024-01-02,1\n2024-01-02,2,2024-01-03,2\n", "column 3: a second")]
#[case("Date,A\nJan 30,1\nJan 31,2\nFeb 1,3\n", "\"Jan 30\" has no full year")]
fn a_table_without_a_history_is_refused(#[case] text: &str, #[case] message: &str) {
    assert_refused(load(text), message);
}

#[test]
fn a_long_table_reads_alike_on_any_pool_and_keeps_its_line_numbers() {
    let row = |day: u32| format!("{},{},{}\n", 40_000 - day, 1 + day % 7, 3 + day % 5);
    let text = format!("Date,A,B\n{}", String::from_iter((0..30_000).map(row)));
    assert_eq!(on_threads(1, || load(&text)).unwrap(), on_threads(3, || load(&text)).unwrap());
    assert_refused(load(&(text + "10000,1,0\n")), "line 30002, column 3");
}
