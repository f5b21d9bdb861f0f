//! Addresses, the keyboard, and windows of other sizes.

use clearance_testkit::test;
use serde_json::json;

use super::{administrators, browse, open, page_of, pods};
use crate::clearance;

#[test]
fn an_address_shows_its_open_row_however_far_down_that_is() {
    let visit = "
        const row = all('details[open] summary')[0];
        seen.row = [row.querySelector('b').textContent, isInSight(row), document.activeElement === row];
        named('.more', '450 before').click();
        seen.earlier = document.activeElement.querySelector('b').textContent;";
    let expected = json!({"row": ["Pod/pod-480", true, true], "earlier": "Pod/pod-449"});
    assert_eq!(browse("check", &pods(), "workloads=pod-&open=shop/Pod/pod-480", visit), expected);
}

#[test]
fn back_returns_to_the_filters_and_the_place_and_a_tab_to_the_filters() {
    let visit = "
        const search = all('input')[0];
        search.value = 'pod-';
        search.dispatchEvent(new Event('input'));
        all('.more')[0].click();
        all('summary')[120].click();
        const link = all('a.rule')[0];
        link.focus();
        const top = scrollY;
        await follow(link);
        seen.tops = [top > 1000, scrollY];
        await go(() => history.back());
        seen.back = [all('input')[0].value, all('summary').length, scrollY === top, document.activeElement === link];
        await go(() => press('1'));
        await follow(named('nav a', 'Workloads'));
        seen.byTab = all('input')[0].value;";
    let expected = json!({"tops": [true, 0], "back": ["pod-", 250, true, true], "byTab": "pod-"});
    assert_eq!(browse("check", &pods(), "workloads", visit), expected);
}

#[test]
fn after_more_the_keyboard_is_on_the_first_new_line() {
    let visit = "named('.more', '15 more').click(); seen.focus = document.activeElement.textContent; seen.next = texts('dd p').filter((text) => text.startsWith('admin-'))[10];";
    let seen = browse("access", &administrators(25), "subjects=ops", visit);
    assert_eq!(seen, json!({"focus": "admin-10", "next": "admin-10"}));
}

#[test]
fn no_word_breaks_in_the_middle_on_a_tablet() {
    let visit = "
        seen.broken = [];
        for (const tab of all('nav a').reverse()) {
            await follow(tab);
            all('summary')[0]?.click();
            const nodes = document.createTreeWalker(document.body.querySelector('main'), NodeFilter.SHOW_TEXT);
            while (nodes.nextNode()) {
                for (const word of nodes.currentNode.data.matchAll(/[a-z]+/gi)) {
                    const range = new Range();
                    range.setStart(nodes.currentNode, word.index);
                    range.setEnd(nodes.currentNode, word.index + word[0].length);
                    if (range.getClientRects().length > 1) seen.broken.push(word[0]);
                }
            }
            if (overflows()) seen.broken.push(location.hash);
        }";
    let access = clearance(&["access", "examples/access-review/cluster.yaml", "-ohtml"], "").stdout;
    for page in [page_of(&["check", "--platform=openshift"], &pods()[499..]), access] {
        assert_eq!(open(&page, 768, "", visit), json!({"broken": []}));
    }
}
