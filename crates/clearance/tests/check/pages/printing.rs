//! The pages on paper.

use clearance_testkit::test;
use serde_json::json;

use super::{administrators, browse, pods};

#[test]
fn every_error_is_printed_and_a_list_that_is_cut_says_so() {
    let visit = "
        toPaper();
        seen.errors = named('h2', 'Findings').parentElement.querySelectorAll('.finding.bad').length;
        seen.rest = named('h2', 'Workloads').parentElement.querySelector('.omitted').textContent;
        seen.buttons = all('.more').length;";
    let expected = json!({"errors": 502, "rest": "202 more are not printed. A filter narrows the list.", "buttons": 0});
    assert_eq!(browse("check", &pods(), "", visit), expected);
}

#[test]
fn every_member_of_a_cluster_admin_group_is_printed_under_the_filter_s_name() {
    let visit = "
        const members = () => texts('dd p').filter((text) => text.startsWith('admin-')).length;
        toPaper();
        // The browser applies the rules for paper only while it prints.
        [...document.styleSheets[0].cssRules].find((rule) => rule.media?.mediaText === 'print').media.mediaText = 'all';
        seen.filter = all('.filters')[0].innerText.split('\\n')[0];
        seen.printed = members();
        dispatchEvent(new Event('afterprint'));
        seen.afterwards = members();";
    let expected = json!({"filter": "Filtered by “ops”, risk: cluster-admin", "printed": 320, "afterwards": 10});
    assert_eq!(browse("access", &administrators(320), "subjects=ops&risk=cluster-admin", visit), expected);
}
